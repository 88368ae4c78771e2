# On a new host, curl and the secrets are missing, which counts as not ready.
- name: Ask each service whether it is ready  # noqa command-instead-of-module
  ansible.builtin.command: >-
    curl --fail --silent --noproxy * --max-time 5 --cacert {{ secrets }}/ca.crt --cert {{ secrets }}/host.pem
    https://{{ inventory_hostname }}:{{ ports[item].http }}{{ ready_paths[item] }}
  loop: "{{ host_roles }}"
  register: probes
  changed_when: false
  failed_when: false

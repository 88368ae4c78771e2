- name: Ask each service whether it is ready
  ansible.builtin.uri:
    url: http://{{ inventory_hostname }}:{{ ports[item].http }}{{ ready_paths[item] }}
    use_proxy: false
    timeout: 5
  loop: "{{ host_roles }}"
  register: probes
  failed_when: false

- name: Configure the service
  ansible.builtin.import_tasks: configure.yml

- name: Start {{ role }}
  ansible.builtin.systemd:
    name: bloomgrid-{{ role }}
    enabled: true
    state: "{{ 'restarted' if outdated else 'started' }}"

- name: Configure the service
  ansible.builtin.import_tasks: configure.yml

- name: Restart it between two checks of health
  when: outdated or request.action == 'restart'
  block:
    - name: Check before
      ansible.builtin.import_tasks: await_health.yml

    - name: Restart {{ role }}
      ansible.builtin.systemd:
        name: bloomgrid-{{ role }}
        enabled: true
        state: restarted

    - name: Check after
      ansible.builtin.import_tasks: await_health.yml

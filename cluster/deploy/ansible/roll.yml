- name: Bring one host at a time up to date
  hosts: cluster
  serial: 1
  any_errors_fatal: true
  tasks:
    - name: Upgrade Bloomgrid
      ansible.builtin.import_tasks: tasks/package.yml
      when: request.action == 'upgrade'

    - name: Restart each service that is due
      ansible.builtin.include_tasks: tasks/roll_service.yml
      loop: "{{ host_roles }}"
      loop_control:
        loop_var: role

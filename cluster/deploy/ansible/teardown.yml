- name: Survey the hosts
  ansible.builtin.import_playbook: survey.yml

- name: Tear the cluster down
  hosts: cluster
  any_errors_fatal: true
  tasks:
    # Routers go first, so that no controller is left to drop the nodes as they stop.
    - name: Stop the routers
      ansible.builtin.systemd:
        name: bloomgrid-router
        state: stopped
      when: found.version != ''

    - name: Stop the nodes
      ansible.builtin.systemd:
        name: bloomgrid-node
        state: stopped
      when: found.version != ''

    - name: Uninstall
      ansible.builtin.import_tasks: tasks/uninstall.yml

    # Not the folder itself, which may be a mount point.
    - name: Delete the data
      ansible.builtin.command: find -H /var/lib/bloomgrid -mindepth 1 -delete
      args:
        removes: /var/lib/bloomgrid/*
      when: request.delete_data

- name: Install the new hosts
  ansible.builtin.import_playbook: install.yml

- name: Give slots to the new nodes
  hosts: router[0]
  environment: "{{ client_environment }}"
  tasks:
    - name: Rebalance
      ansible.builtin.command: bloomgrid cluster rebalance --yes --json {{ as_admin }}
      register: rebalance
      changed_when: (rebalance.stdout | from_json).copies > 0

    - name: Wait for health
      ansible.builtin.import_tasks: tasks/await_health.yml

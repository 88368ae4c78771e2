# Asks nothing of a host's bloomgrid command until it has replaced it, as it may be the broken part.
- name: Start the services
  ansible.builtin.import_playbook: launch.yml

- name: Upgrade the hosts
  ansible.builtin.import_playbook: roll.yml

- name: End in health, even if no restart was due
  hosts: router[0]
  tasks:
    - name: Wait for health
      ansible.builtin.import_tasks: tasks/await_health.yml

- name: Start the cluster
  ansible.builtin.import_playbook: start.yml

- name: Apply what has changed
  ansible.builtin.import_playbook: roll.yml

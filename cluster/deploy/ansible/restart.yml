- name: Survey the hosts
  ansible.builtin.import_playbook: survey.yml

- name: Restart everything
  ansible.builtin.import_playbook: roll.yml

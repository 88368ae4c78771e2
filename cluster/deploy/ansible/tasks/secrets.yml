- name: Make the secrets that are missing, on this machine  # noqa run-once
  ansible.builtin.command:
    argv: "{{ [playbook_dir ~ '/../secrets', request.secrets] + groups.cluster }}"
  delegate_to: localhost
  run_once: true
  vars:
    ansible_become: false
  register: making
  changed_when: making.stdout != ''

- name: Make the folder for secrets
  ansible.builtin.file:
    path: "{{ secrets }}"
    state: directory
    group: bloomgrid
    mode: "0750"

- name: Copy the secrets that this host's roles need
  ansible.builtin.copy:
    src: "{{ request.secrets }}/{{ item | replace('host.pem', inventory_hostname ~ '.pem') }}"
    dest: "{{ secrets }}/{{ item }}"
    group: bloomgrid
    mode: "0640"
  # The health checks use read.token on every host.
  loop: "{{ host_roles | map('extract', secret_files) | flatten | union(['read.token']) | unique }}"
  diff: false

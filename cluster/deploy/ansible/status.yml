- name: Read the inventory
  ansible.builtin.import_playbook: check.yml

- name: Ask the hosts
  hosts: cluster
  ignore_unreachable: true
  tasks:
    - name: Ask systemd  # noqa command-instead-of-module
      ansible.builtin.command: systemctl is-active bloomgrid-{{ host_roles | join(' bloomgrid-') }}
      register: units
      changed_when: false
      failed_when: false

    - name: Ask the routers
      ansible.builtin.command: bloomgrid cluster status --timeout 5s {{ as_reader }}
      environment: "{{ client_environment }}"
      register: status
      changed_when: false
      failed_when: false
      when: "'router' in host_roles and 'rc' in units"

- name: Report
  hosts: localhost
  vars:
    answers: >-
      {{ groups.router | map('extract', hostvars, 'status') | selectattr('stdout', 'defined') | selectattr('stdout') }}
    answer: "{{ answers | first | default({'rc': 1, 'stdout': 'no router gave a verdict'}) }}"
  tasks:
    - name: Write the report
      ansible.builtin.template:
        src: report.j2
        dest: "{{ request.scratch }}/report"
        mode: "0600"

    - name: Write the exit status
      ansible.builtin.copy:
        content: "{{ answer.rc }}"
        dest: "{{ request.scratch }}/verdict"
        mode: "0600"

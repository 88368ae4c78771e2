- name: Start the services
  ansible.builtin.import_playbook: launch.yml

- name: Initialise the cluster, once
  hosts: router[0]
  any_errors_fatal: true
  environment: "{{ client_environment }}"
  vars:
    replicas: "{{ hostvars.localhost.given.replicas | default([3, groups.node | length] | min) }}"
  tasks:
    - name: Wait for every service
      ansible.builtin.import_tasks: tasks/await_health.yml
      vars:
        goal: ready

    - name: Read the cluster's status
      ansible.builtin.command: bloomgrid cluster status
      register: status
      changed_when: false
      failed_when: status.rc not in [0, 3, 4]

    - name: Initialise it
      when: "'is not initialised' in status.stdout"
      block:
        - name: Refuse to put an empty cluster in place of a lost one
          ansible.builtin.fail:
            msg: these hosts had a cluster, and etcd has lost it; see docs/operations.md
          when: groups.cluster | map('extract', hostvars, ['found', 'etcd_members']) | select | length > 0

        - name: Run cluster init
          ansible.builtin.command: bloomgrid cluster init --replicas {{ replicas }}
          changed_when: true

    - name: Wait for health
      ansible.builtin.import_tasks: tasks/await_health.yml

- name: Record which cluster the hosts belong to
  hosts: cluster
  any_errors_fatal: true
  tasks:
    - name: Write the record
      ansible.builtin.copy:
        content: "{{ etcd_members }}\n"
        dest: "{{ record_file }}"
        mode: "0644"
      when: found.etcd_members == ''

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
      ansible.builtin.command: bloomgrid cluster status {{ as_reader }}
      register: status
      changed_when: false
      failed_when: status.rc not in [0, 3, 4]

    # A cluster that etcd has lost says so instead, and needs 'cluster recover'.
    - name: Initialise it
      ansible.builtin.command: bloomgrid cluster init --replicas {{ replicas }} {{ as_admin }}
      changed_when: true
      when: "'is not initialised' in status.stdout"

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

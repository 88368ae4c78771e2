- name: Survey the hosts
  ansible.builtin.import_playbook: survey.yml

# All hosts at once, so this leaves alone every service that is ready. The others take new settings
# and a new package here: that is how a bad change is undone while the cluster is not healthy.
- name: Start the services that are not ready
  hosts: cluster
  any_errors_fatal: true
  vars:
    unready_roles: "{{ probes.results | rejectattr('rc', 'eq', 0) | map(attribute='item') }}"
  tasks:
    - name: Probe the services
      ansible.builtin.import_tasks: tasks/probe.yml

    - name: Install Bloomgrid
      ansible.builtin.import_tasks: tasks/package.yml
      when: found.version == '' or (request.action == 'upgrade' and unready_roles)

    - name: Install etcd
      ansible.builtin.import_tasks: tasks/etcd_program.yml
      when: "'etcd' in host_roles and not found.has_etcd"

    - name: Make the folders for settings and data
      ansible.builtin.file:
        path: "{{ item }}"
        state: directory
        mode: "0755"
      loop: [/etc/bloomgrid, /var/lib/bloomgrid]

    - name: Hand out the secrets
      ansible.builtin.import_tasks: tasks/secrets.yml

    - name: Start each service
      ansible.builtin.include_tasks: tasks/start_service.yml
      loop: [etcd, router, node]
      loop_control:
        loop_var: role
      when: role in unready_roles

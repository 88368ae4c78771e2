- name: Survey the hosts
  ansible.builtin.import_playbook: survey.yml

- name: Remove the host
  hosts: "{{ request.host | default('') }}"
  any_errors_fatal: true
  environment: "{{ client_environment }}"
  vars:
    node_address: "{{ inventory_hostname }}:{{ ports.node.rpc }}"
    other_router: "{{ groups.router | difference([inventory_hostname]) | first }}"
  tasks:
    - name: Refuse a host that the cluster needs
      ansible.builtin.fail:
        msg: a member of etcd, or the only router, cannot be removed
      when: "'etcd' in host_roles or groups.router == [inventory_hostname]"

    - name: List the nodes
      ansible.builtin.command: bloomgrid cluster status --json {{ as_reader }}
      delegate_to: "{{ other_router }}"
      register: status
      changed_when: false
      failed_when: status.rc not in [0, 3]

    - name: Drain its node, and take it out of the cluster
      ansible.builtin.command: bloomgrid cluster remove {{ node_address }} --yes {{ as_admin }}
      delegate_to: "{{ other_router }}"
      changed_when: true
      when: node_address in (status.stdout | from_json).nodes | map(attribute='address')

    - name: Uninstall
      ansible.builtin.import_tasks: tasks/uninstall.yml

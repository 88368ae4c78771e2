# Every playbook starts here. Makes the groups cluster, etcd, node and router.
- name: Read the inventory
  hosts: localhost
  vars:
    octet: (25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)
    addresses: "{{ given.hosts | map(attribute='address') }}"
    all_roles: "{{ given.hosts | map(attribute='roles') | map('unique') | flatten }}"
  tasks:
    - name: Load the file
      ansible.builtin.include_vars:
        file: "{{ request.inventory }}"
        name: given

    - name: Check its keys
      ansible.builtin.validate_argument_spec:
        provided_arguments: "{{ given }}"
        argument_spec:
          ssh_user: {type: str}
          replicas: {type: int}
          hosts:
            type: list
            elements: dict
            required: true
            options:
              address: {type: str, required: true}
              roles: {type: list, required: true, choices: [etcd, node, router]}
              zone: {type: str}
              ssh_host: {type: str}
              max_memory: {type: str}
              weight: {type: int}

    - name: Check each host
      ansible.builtin.fail:
        msg: "{{ item.0.address }}: {{ item.1.rule }}"
      when: item.1.key in item.0 and item.0[item.1.key] | to_json is not match(item.1.json ~ '$')
      loop: "{{ given.hosts | product(rules) }}"
      loop_control:
        label: "{{ item.1.key }}"
      vars:
        rules:
          - key: address
            json: '"(?!0\.|127\.){{ octet }}(\.{{ octet }}){3}"'
            rule: address must be an IPv4 address at which the other hosts can reach it
          - key: roles
            json: '\[.+\]'
            rule: roles must be a list, such as [node, router]
          - key: zone
            json: '"\w[\w.-]*"|\d+'
            rule: zone must be made of letters, digits, dots, dashes and underscores
          - key: max_memory
            json: '"[1-9][\d.]*[KMGT](i?B)?"'
            rule: max_memory must be a size with its unit, such as 8GiB
          - key: weight
            json: '[1-9]\d{0,2}|1000'
            rule: weight must be from 1 to 1000

    - name: Check the cluster as a whole
      ansible.builtin.fail:
        msg: "{{ item.rule }}"
      when: not item.holds
      loop_control:
        label: hosts
      loop:
        - holds: "{{ addresses | unique == addresses }}"
          rule: an address is listed twice
        - holds: "{{ all_roles.count('etcd') is odd }}"
          rule: "etcd needs an odd number of hosts, usually 3, and has {{ all_roles.count('etcd') }}"
        - holds: "{{ 'router' in all_roles }}"
          rule: no host has the role router
        - holds: "{{ 'node' in all_roles }}"
          rule: no host has the role node
        - holds: "{{ 'replicas' not in given or 1 <= given.replicas | int <= [9, all_roles.count('node')] | min }}"
          rule: replicas must be from 1 to 9, and no more than the number of nodes
        - holds: "{{ request.host in addresses + [''] }}"
          rule: "{{ request.host }} is not in the inventory"

    - name: Add the hosts
      ansible.builtin.add_host:
        name: "{{ item.address }}"
        groups: "{{ ['cluster'] + item.roles }}"
        ansible_host: "{{ item.ssh_host | default(item.address, true) }}"
        ansible_user: "{{ given.ssh_user | default(omit, true) }}"
        host: "{{ item }}"
        host_roles: "{{ item.roles | unique | sort }}"
      loop: "{{ given.hosts }}"
      changed_when: false

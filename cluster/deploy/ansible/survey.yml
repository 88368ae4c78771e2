# Changes nothing. Stops unless every host answers and agrees with the inventory.
- name: Read the inventory
  ansible.builtin.import_playbook: check.yml

- name: Survey the hosts
  hosts: cluster
  any_errors_fatal: true
  tasks:
    - name: Read what each host has
      ansible.builtin.script: files/survey {{ record_file }} {{ secrets }}/ca.crt
      register: survey_output
      changed_when: false

    - name: Note it
      ansible.builtin.set_fact:
        found: "{{ survey_output.stdout | from_yaml }}"

    - name: Compare it with the inventory
      ansible.builtin.fail:
        msg: "{{ item.rule }}"
      when: not item.holds
      loop_control:
        label: "{{ inventory_hostname }}"
      vars:
        our_ca: "{{ request.secrets }}/ca.crt"
        our_authorities: "{{ lookup('file', our_ca) if our_ca is exists else '' }}"
      loop:
        - holds: "{{ inventory_hostname in found.addresses.split() }}"
          rule: "the host that SSH reached has other addresses: {{ found.addresses }}"
        - holds: "{{ found.etcd_members in ['', etcd_members] }}"
          rule: >-
            its data belongs to a cluster with etcd on {{ found.etcd_members }}, as {{ record_file }}
            says, and the inventory has etcd on {{ etcd_members }}
        - holds: >-
            {{ request.action == 'teardown' or found.authorities == ''
            or found.authorities.split() | select('in', our_authorities) | length > 0 }}
          rule: its secrets did not come from {{ request.secrets }}; put the cluster's own folder there
        - holds: "{{ request.action == 'teardown' or found.enabled.split() is subset(host_roles) }}"
          rule: >-
            it runs a role that the inventory lacks: drain it if that is a node, then run 'systemctl disable --now
            bloomgrid-{{ found.enabled.split() | difference(host_roles) | join(' bloomgrid-') }}'
        - holds: "{{ found.version != '' or request.action not in ['start', 'restart', 'upgrade'] }}"
          rule: Bloomgrid is not installed here; run install or add-host
        - holds: "{{ found.version in ['', request.version] or request.action not in ['install', 'add-host'] }}"
          rule: "it has version {{ found.version }}, and the package is {{ request.version }}; run upgrade"

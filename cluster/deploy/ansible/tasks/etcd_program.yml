# Debian's package would enable and start an etcd.service. The preset prevents the one and
# policy_rc_d the other, and neither touches a service of that name that the host already has.
- name: Install the etcd program, without its service
  vars:
    preset: /run/systemd/system-preset/00-bloomgrid.preset
  block:
    - name: Make the folder for presets
      ansible.builtin.file:
        path: "{{ preset | dirname }}"
        state: directory
        mode: "0755"

    - name: Keep etcd.service from being enabled
      ansible.builtin.copy:
        content: "disable etcd.service\n"
        dest: "{{ preset }}"
        mode: "0644"

    - name: Install etcd-server
      ansible.builtin.apt:
        name: etcd-server
        install_recommends: false
        policy_rc_d: 101
  always:
    - name: Remove the preset
      ansible.builtin.file:
        path: "{{ preset }}"
        state: absent

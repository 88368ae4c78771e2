- name: Copy the package
  ansible.builtin.copy:
    src: "{{ request.package }}"
    dest: /var/cache/bloomgrid.deb
    mode: "0644"

- name: Install the package
  ansible.builtin.script: files/install-package /var/cache/bloomgrid.deb
  register: installation
  changed_when: "'installed the package' in installation.stdout"

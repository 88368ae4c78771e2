- name: Purge the package, which keeps the data
  ansible.builtin.apt:
    name: bloomgrid
    state: absent
    purge: true

- name: Delete the copy of the package
  ansible.builtin.file:
    path: /var/cache/bloomgrid.deb
    state: absent

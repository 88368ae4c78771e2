# Writes the settings of `role`, and sets `outdated`. That is read off the host, and not from what
# this run changed, so a run that was cut short is finished by the next.
- name: Write the settings of {{ role }}
  ansible.builtin.template:
    src: "{{ role }}.env.j2"
    dest: /etc/bloomgrid/{{ role }}.env
    mode: "0600"

- name: Look for files that are newer than the running {{ role }}
  ansible.builtin.command: >-
    find /etc/bloomgrid/{{ role }}.env {{ programs[role] }} /usr/lib/systemd/system/bloomgrid-{{ role }}.service
    {{ [secrets] | product(secret_files[role]) | map('join', '/') | join(' ') }}
    -cnewer /run/bloomgrid-{{ role }}
  register: newer
  changed_when: false
  failed_when: false  # It is not running.

- name: Note whether a restart is due for {{ role }}
  ansible.builtin.set_fact:
    outdated: "{{ newer.stdout != '' }}"

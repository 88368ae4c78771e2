- name: Wait until the cluster is {{ goal | default('healthy') }}
  ansible.builtin.script: >-
    files/await-health {{ request.wait }} {{ goal | default('healthy') }} {{ secrets }} {{ ready_urls }}
  environment: "{{ client_environment }}"
  changed_when: false

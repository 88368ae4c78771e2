ansible_become: true

# Distinct, so that one host can have every role, and can run some other etcd too.
ports:
  router: {rpc: 7400, resp: 7379, http: 7480}
  node: {rpc: 7411, http: 7491}
  etcd: {http: 7450, peer: 7451}

ready_paths: {etcd: /health, node: /readyz, router: /readyz}
programs: {etcd: /usr/bin/etcd, node: /usr/bin/bloomgrid, router: /usr/bin/bloomgrid}

# On each host, once the cluster has been initialised. It lists etcd's members.
record_file: /var/lib/bloomgrid/etcd-members
etcd_members: "{{ groups.etcd | sort | join(' ') }}"

routers: "{{ groups.router | product([ports.router.rpc]) | map('join', ':') | join(',') }}"
etcd_urls: "{{ groups.etcd | sort | map('regex_replace', '.+', 'http://\\g<0>:%d' % ports.etcd.http) | join(',') }}"

# How the playbooks and await-health reach the cluster with the bloomgrid command.
client_environment:
  BLOOMGRID_SERVER: "{{ routers }}"

ready_urls: >-
  {% for role in ports %}{% for address in groups[role] %}
  http://{{ address }}:{{ ports[role].http }}{{ ready_paths[role] }}
  {% endfor %}{% endfor %}

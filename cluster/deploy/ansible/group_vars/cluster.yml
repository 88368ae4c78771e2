ansible_become: true

# Distinct, so that one host can have every role, and can run some other etcd too.
ports:
  router: {rpc: 7400, resp: 7379, http: 7480}
  node: {rpc: 7411, http: 7491}
  etcd: {http: 7450, peer: 7451}

ready_paths: {etcd: /health, node: /readyz, router: /readyz}
programs: {etcd: /usr/bin/etcd, node: /usr/bin/bloomgrid, router: /usr/bin/bloomgrid}

# On each host: the folder, and what each role reads there.
secrets: /etc/bloomgrid/secrets
secret_files:
  etcd: [ca.crt, host.pem]
  node: [ca.crt, host.pem, cluster.token, read.token]
  router: [ca.crt, host.pem, cluster.token, read.token, write.token, admin.token]

security_options: >-
  --tls-ca {{ secrets }}/ca.crt --tls-cert {{ secrets }}/host.pem --tls-key {{ secrets }}/host.pem
  --etcd-cert {{ secrets }}/host.pem --etcd-key {{ secrets }}/host.pem
  --cluster-token-file {{ secrets }}/cluster.token --read-token-file {{ secrets }}/read.token

# On each host, once the cluster has been initialised. It lists etcd's members.
record_file: /var/lib/bloomgrid/etcd-members
etcd_members: "{{ groups.etcd | sort | join(' ') }}"

routers: "{{ groups.router | product([ports.router.rpc]) | map('join', ':') | join(',') }}"
etcd_urls: "{{ groups.etcd | sort | map('regex_replace', '.+', 'https://\\g<0>:%d' % ports.etcd.http) | join(',') }}"

# How the playbooks and await-health reach the cluster with the bloomgrid command. A token is only
# ever named by its file: Ansible would show a variable's value in its log, and to ps.
client_environment:
  BLOOMGRID_SERVER: "{{ routers }}"
  BLOOMGRID_TLS_CA: "{{ secrets }}/ca.crt"
as_reader: --token-file {{ secrets }}/read.token
as_admin: --token-file {{ secrets }}/admin.token

ready_urls: >-
  {% for role in ports %}{% for address in groups[role] %}
  https://{{ address }}:{{ ports[role].http }}{{ ready_paths[role] }}
  {% endfor %}{% endfor %}

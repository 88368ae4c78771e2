# A cluster, for cluster/deploy/remote. The first install makes its certificates and tokens in a
# folder beside this file: prod.secrets for prod.yml.

ssh_user: admin  # root, or a user with sudo. Default: as your SSH settings say.
replicas: 3  # Read once, when the cluster is made. Default: 3, or the number of nodes if less.

hosts:
  - address: 10.0.0.11  # Its services listen here, and nowhere else.
    roles: [etcd, node, router]
    zone: a  # A slot's replicas go to distinct zones. Default: a zone of its own.

  - address: 10.0.0.12
    roles: [etcd, node, router]
    zone: b

  - address: 10.0.0.13
    roles: [etcd, node]
    zone: c
    # ssh_host: rack3.example.org  # Where SSH connects. Default: the address.
    # max_memory: 8GiB  # For the node's bits. Default: most of the host's memory.
    # weight: 2  # The node's share of the slots, read when it first joins. Default: 1.

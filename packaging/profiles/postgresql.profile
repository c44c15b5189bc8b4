# PostgreSQL. A transaction is durable once its commit has returned.

[profile]
format = 1
description = PostgreSQL
syncs = yes
port = 5432
min_size = 256M
min_version = 13

[run]
# The newest major version makes a store, and from then on the store says which one it needs.
program = /usr/lib/postgresql/*/bin/postgres, /usr/pgsql-*/bin/postgres, postgres
series_file = cluster/PG_VERSION
version_argument = --version
user = postgres
arguments = -D ${data}/cluster -c config_file=${config}
# A superuser can run commands, so clients get an ordinary role. The superuser has no password, and only the socket.
initialize = initdb -D ${data}/cluster --username=postgres --auth=reject --encoding=UTF8 --locale=C.UTF-8 --data-checksums --no-sync
initialize = ${program} --single -D ${data}/cluster -F -c exit_on_error=on -c log_min_error_statement=panic postgres
initialize_input = create role mqha login createdb password '${password}'
initialize_input = alter database postgres owner to mqha
# After a takeover this names a process of the other node, or is empty, and either can stop the start.
discard = cluster/postmaster.pid
# On SIGTERM it waits until its last client has left.
stop_signal = INT
start_timeout = 600
stop_timeout = 120

[probe]
# The first message of a session. It is asked for a login only once recovery is over.
send = \x00\x00\x00\x25\x00\x03\x00\x00user\x00mqha\x00database\x00postgres\x00\x00
ready = R\x00\x00\x00
refused = \x00C28000\x00
full = \x00C53300\x00

[config]
file = postgresql.conf
line = listen_addresses = '${listen}, ${listen6}'
line = port = ${port}
line = unix_socket_directories = '${files}'
line = ident_file = '/dev/null'
line = password_encryption = 'scram-sha-256'
line = shared_buffers = ${memory}B
line = log_line_prefix = ''
line = log_checkpoints = off

[login]
line = hba_file = '${files}/pg_hba.conf'

[anonymous]
line = hba_file = '${files}/pg_hba_anonymous.conf'

# Only root and the broker's user can enter the socket's directory.
[file pg_hba.conf]
line = local all all trust
line = host all all all scram-sha-256

[file pg_hba_anonymous.conf]
line = local all all trust
line = host all postgres all scram-sha-256
line = host all all all trust

[seed]
line = "# These lines follow mqha's own, and outweigh them. Run 'mqha apply' after a change."
line = "# The default of 1 GB would fill a small volume. More writes faster, and makes a takeover slower."
line = max_wal_size = 64MB
line = min_wal_size = 32MB
line = "# For TLS, put the two files beside this one and enable these. A pg_hba.conf with hostssl demands it."
line = "#ssl = on"
line = "#ssl_cert_file = '${files}/server.crt'"
line = "#ssl_key_file = '${files}/server.key'"

[durability]
forbid = ^\s*(fsync|full_page_writes|synchronous_commit)[ =]+'?(off?|f(alse)?|no?|0)\b
forbid = ^\s*data_directory\b
include = ^\s*include\w*[ =]+'?([^']+)
stored = cluster/postgresql.auto.conf

[limits]
# It ends when it cannot make the next 16 MB of its log.
min_free = 17M

[adopt]
into = cluster
expect = PG_VERSION
refuse = pg_tblspc/* is a tablespace outside the directory; move its tables to pg_default first
refuse = standby.signal makes it a standby, which takes no writes; promote it first

[client]
login = :${password}
uri = postgresql://mqha${login}@${hosts}/postgres?connect_timeout=2
host = ${host}:${port}

[tools]
environment = PGHOST=${files}
environment = PGPORT=${port}
environment = PGUSER=postgres
environment = PGPASSWORD=${password}
environment = PGDATABASE=postgres

[password]
user = mqha
stored = yes

[password check]
command = psql -X -w -h 127.0.0.1 -U mqha
refused = password authentication failed

# An adopted cluster has no such user yet.
[password change]
command = psql -X -q -v ON_ERROR_STOP=1
input = "set search_path = pg_catalog; set log_statement = none; set log_min_error_statement = panic; set log_min_duration_statement = -1;"
input = select 'create role mqha login createdb' where not exists (select from pg_roles where rolname = 'mqha') \gexec
input = "alter role mqha password '${password}';"

[queues]
command = psql -X -q -A -t -v ON_ERROR_STOP=1
input = "set search_path = pg_catalog; set statement_timeout = '20s';"
input = select format('select %L, count(*) from %s', 'table ' || relid::regclass, relid::regclass) from pg_stat_user_tables \gexec
name = ^table (.*)\|[0-9]+$
depth = \|([0-9]+)$

# RabbitMQ. Only quorum queues with publisher confirms are durable, so they are the default.

[profile]
format = 1
description = RabbitMQ quorum queues
syncs = yes
port = 5672
min_size = 256M
min_version = 3.13

[run]
home = /usr/lib/rabbitmq
program = ${home}/bin/rabbitmq-server, ${home}/sbin/rabbitmq-server
user = rabbitmq
# Its usual name has the host's in it, and chooses the directory: the other node would make an empty database.
environment = RABBITMQ_NODENAME=mqha-${id}@localhost
environment = RABBITMQ_MNESIA_BASE=${data}
environment = RABBITMQ_MNESIA_DIR=${data}/node
environment = RABBITMQ_FEATURE_FLAGS_FILE=${data}/node-feature_flags
environment = RABBITMQ_LOG_BASE=${files}
environment = RABBITMQ_LOGS=-
environment = RABBITMQ_CONFIG_FILE=${config}
environment = RABBITMQ_ADVANCED_CONFIG_FILE=${files}/advanced.config
environment = RABBITMQ_CONF_ENV_FILE=${files}/rabbitmq-env.conf
environment = RABBITMQ_ENABLED_PLUGINS_FILE=${files}/enabled_plugins
environment = RABBITMQ_DIST_PORT=${private_port}
environment = ERL_EPMD_ADDRESS=127.0.0.1
# An adopted database keeps the name of its old host, which need not resolve on these nodes.
host_in = RABBITMQ_NODENAME
environment = ERL_INETRC=${files}/mqha.inetrc
helper_port = 4369
environment = LANG=C.UTF-8
# Erlang does not sync the cookie that it makes here, and will not start with an empty one.
environment = HOME=${files}
# Its script then becomes the broker, and leaves no shell in between.
environment = RUNNING_UNDER_SYSTEMD=true
# mqha-boot.erl starts the broker in this node, once the gate is open. Nothing before that may touch the volume.
environment = RABBITMQ_NODE_ONLY=true
environment = RABBITMQ_PID_FILE=${files}/mqha.pid
# It cannot open a database whose making was cut short. So it first makes one that no client reaches, and ends.
initialize = env RABBITMQ_CONFIG_FILES=${files}/mqha-first.conf ${program} -s rabbit boot -s init stop
# A start moves the log into each queue's files, and in 4.0.5 deletes it even if they did not fit.
room_for = node/quorum/*/*.wal
arguments = -mqha_gate ${gate}/lock -run file eval ${files}/mqha-boot.erl -run file eval ${files}/mqha-start.erl
start_timeout = 600
stop_timeout = 120

[probe]
# The protocol header, answered by connection.start.
send = AMQP\x00\x00\x09\x01
ready = \x00\x0a\x00\x0a

[config]
file = rabbitmq.conf
line = default_queue_type = quorum
# From 4.0 a quorum queue drops a message after 20 deliveries. The lowest limit counts, so a user's own still works.
line = default_policies.operator.mqha-keep.vhost_pattern = .*
line = default_policies.operator.mqha-keep.delivery_limit = 1000000000
line = distribution.listener.interface = 127.0.0.1
line = vm_memory_high_watermark.absolute = ${memory}
# Before 4.0 the default is 128 MB, which a small volume cannot hold.
line = max_message_size = 16777216
# A full log moves likewise, so it must fit in what disk_free_limit keeps free.
line = raft.wal_max_size_bytes = 16000000
line = log.console.use_colors = off
# The probe connects every few seconds.
line = log.connection.level = error

# RabbitMQ makes its first user only with its database.
[login]
line = default_user = mqha
line = default_pass = ${password}

[anonymous]
line = loopback_users = none

[file enabled_plugins]
line = [].

[file mqha-first.conf]
line = listeners.tcp = none

[file mqha.inetrc]
line = {host, {127,0,0,1}, ["${own_host}"]}.
line = {lookup, [file, native]}.

# A warm standby reads its configuration, loads the code, and waits without its node's name and port. It ends if Erlang, a
# plugin or a file of conf.d has changed meanwhile. The seventh element of a file's information is its ctime.
[file mqha-boot.erl]
line = try {ok, [[Gate]]} = init:get_argument(mqha_gate),
line = Open = fun() -> case file:open(Gate, [append, raw]) of {ok, Lock} -> ok =:= file:close(Lock); _ -> false end end,
line = Open() orelse begin
line = Code = [code:lib_dir(), os:getenv("BINDIR", "") | [Path || "/" ++ _ = Path <- code:get_path()]],
line = (#{additional_config_files := More, plugins_path := Plugins, enabled_plugins_file := Enabled}) = rabbit_env:get_context(),
line = Stamp = fun() -> [{Path, case file:read_file_info(Path, [raw, {time, posix}]) of {ok, Info} -> element(7, Info); _ -> none end}
line = || Path <- Code ++ string:lexemes(Plugins, ":") ++ filelib:wildcard(More) ++ filelib:wildcard(More ++ "/*.conf")] end,
line = Began = Stamp(), Check = fun() -> Stamp() =:= Began orelse error(standby_out_of_date) end,
line = {ok, _} = application:ensure_all_started(rabbitmq_prelaunch, transient), ok = net_kernel:stop(),
line = Load = fun Load(App) -> application:load(App) =:= ok andalso
line = lists:foreach(Load, element(2, application:get_key(App, applications))) end, Load(rabbit), Load(mnesia),
line = Extra = try rabbit_plugins:dependencies(false, rabbit_plugins:read_enabled(Enabled),
line = rabbit_plugins:list(Plugins)) catch _:_ -> [] end,
line = [code:ensure_modules_loaded([list_to_atom(filename:rootname(File)) || File <- filelib:wildcard("*.beam", Dir ++ "/ebin")])
line = || App <- Extra ++ [Each || {Each, _, _} <- application:loaded_applications()], [_ | _] = Dir <- [code:lib_dir(App)]],
line = lists:foreach(fun erlang:garbage_collect/1, processes()), io:format("mqha: ~ts is locked; waiting~n", [Gate]),
line = (fun Wait(N) -> Open() orelse begin N rem 200 =:= 0 andalso Check(), timer:sleep(50), Wait(N + 1) end end)(1),
line = Check(), ok = file:set_cwd(os:getenv("RABBITMQ_MNESIA_BASE")), ok = rabbit_prelaunch_dist:setup(rabbit_prelaunch:get_context()) end,
line = rabbit:boot()
line = catch _:Why -> io:format("mqha: RabbitMQ cannot start: ~tP~n", [Why, 30]), halt(1) end.

# The default above reaches only new virtual hosts. This gives it to the others, and ranks it below any policy of the operator's.
[file mqha-start.erl]
line = [rabbit_policy:set_op(Host, <<"mqha-keep">>, <<".*">>, [{<<"delivery-limit">>, 1000000000}], -1,
line = <<"quorum_queues">>, <<"mqha">>)
line = || Host <- rabbit_vhost:list_names(), Policy <- [rabbit_policy:lookup_op(Host, <<"mqha-keep">>)],
line = Policy =:= not_found orelse proplists:get_value(priority, Policy) =:= 0].
# When a write to its log fails, it opens the log again, and on a full volume loses it. When its database fails, it runs on
# without. So it is ended at once, and mqha starts it again when there is room.
line = spawn(fun() -> process_flag(priority, max), (fun Watch() -> Log = monitor(process, ra_log_wal),
line = Failed = receive {'DOWN', _, _, _, Why} when Why =:= shutdown; Why =:= noproc -> timer:sleep(100), false;
line = {'DOWN', _, _, _, _} -> true
line = after 1000 -> whereis(mnesia_tm) =:= undefined andalso rabbit:is_running() andalso not rabbit_khepri:is_enabled() end,
line = Failed andalso begin erlang:display("mqha: its store has failed"), halt(1, [{flush, false}]) end,
line = demonitor(Log, [flush]), Watch() end)() end).

[seed]
line = "# These lines follow mqha's own, and outweigh them. Run 'mqha apply' after a change."
line = "# Producers are blocked with less than this free. mqha's warning comes first while it is under 15% of the volume."
line = disk_free_limit.absolute = 30MB
line = listeners.tcp.default = ${bind}
line = "# For TLS only, put the two files beside this one, and in place of the line above enable:"
line = "#listeners.tcp = none"
line = "#listeners.ssl.default = ${bind}"
line = "#ssl_options.certfile = ${files}/server.crt"
line = "#ssl_options.keyfile = ${files}/server.key"

[durability]
require = ^\s*default_queue_type\s*=\s*(quorum)?
forbid = \{\s*wal_sync_method\s*,\s*none
include = ^\s*include\s+(\S+)

[limits]
# It blocks producers. Without the setting, this is its own default.
min_free = 50M
min_free_setting = ^\s*disk_free_limit\.absolute\s*=\s*(\w+)

[adopt]
into = node
expect = msg_stores
advice = give the node's own directory, such as /var/lib/rabbitmq/mnesia/rabbit@HOST
environment = quorum/* RABBITMQ_NODENAME=*
take = /etc/rabbitmq/enabled_plugins
beside = -feature_flags

# Libraries disagree about every other parameter, and pika fails on a user with no colon after it.
[client]
host = amqp://${login}${host}:${port}/%2F?heartbeat=10
tls_host = amqps://${login}${host}:${port}/%2F?heartbeat=10
user = mqha:@
login = mqha:${password}@

[password]
user = mqha
stored = yes

# connection.start-ok, answered by connection.tune. The lengths are those of a password of 32 characters.
[password check]
input = AMQP\x00\x00\x09\x01\x01\x00\x00\x00\x00\x00\x6f\x00\x0a\x00\x0b\x00\x00\x00\x31\x0ccapabilitiesF\x00\x00\x00\x1f
input = \x1cauthentication_failure_closet\x01\x05PLAIN\x00\x00\x00\x26\x00mqha\x00${password}\x05en_US\xce
expect = \x00\x0a\x00\x1e
refused = ACCESS_REFUSED

# An adopted database has no such user yet.
[password change]
command = rabbitmqctl eval
input = User = <<"mqha">>, Password = <<"${password}">>,
input = case rabbit_auth_backend_internal:lookup_user(User) of
input = {ok, _} -> ok = rabbit_auth_backend_internal:change_password(User, Password, User);
input = _ -> ok = rabbit_auth_backend_internal:add_user(User, Password, User),
input = rabbit_auth_backend_internal:set_tags(User, [administrator], User),
input = [rabbit_auth_backend_internal:set_permissions(User, Host, <<".*">>, <<".*">>, <<".*">>, User)
input = || Host <- rabbit_vhost:list_names()] end, changed.
expect = changed

# Of every virtual host. Those of another than / have its name and a slash in front.
[queues]
command = rabbitmqctl eval
input = Plain = fun(Text) -> re:replace(Text, "[[:cntrl:]]", "?", [global, {return, binary}, unicode]) end,
input = [begin {resource, Host, _, Name} = amqqueue:get_name(Queue), {ok, Ready, Consumers} = rabbit_amqqueue:stat(Queue),
input = [{_, Given}] = rabbit_amqqueue:info(Queue, [messages_unacknowledged]),
input = io:format("queue ~ts~ndepth ~w~nconsumers ~w~n",
input = [Plain([[[Host, $/] || Host =/= <<"/">>], Name]), Ready + lists:sum([Given || is_integer(Given)]), Consumers])
input = end || Queue <- rabbit_amqqueue:list()], listed.
expect = listed
name = ^queue (.*)$
depth = ^depth ([0-9]+)
consumers = ^consumers ([0-9]+)

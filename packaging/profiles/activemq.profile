# ActiveMQ Classic with KahaDB. A send is durable if it waits for its reply.

[profile]
format = 1
description = ActiveMQ Classic (OpenWire and STOMP)
syncs = yes
port = 61616
min_size = 256M

# Not through its start script, which forks, and kills a broker that takes over 2 s to end.
[run]
home = /usr/share/activemq
needs = ${home}/bin/activemq.jar
program = java
user = activemq
memory = 512M
arguments = -Xmx${memory} -XX:+ExitOnOutOfMemoryError -XX:-UsePerfData -Djava.awt.headless=true
arguments = -Dactivemq.home=${home} -Dactivemq.base=${files} -Dactivemq.conf=${files} -Dactivemq.data=${data}
arguments = -Dorg.apache.activemq.broker.jmx.createConnector=false
arguments = -Djava.security.auth.login.config=${files}/login.config
arguments = -jar ${home}/bin/activemq.jar start xbean:file:${config}
start_timeout = 600
stop_timeout = 60

[probe]
# OpenWire's greeting, answered by the broker's own.
send = \x00\x00\x00\x0e\x01ActiveMQ\x00\x00\x00\x0c\x00
ready = ActiveMQ

[config]
file = activemq.xml
standby_file = mqha-standby.xml

[seed]
line = "<!-- The whole configuration. Run 'mqha apply' after a change. Keep the name and the directories. -->"
line = "<!-- Unless this file has its own, mqha adds a forcePersistencyModeBrokerPlugin and each connector's maxFrameSize. -->"
line = <beans xmlns="http://www.springframework.org/schema/beans"
line = '       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
line = '       xsi:schemaLocation="http://www.springframework.org/schema/beans'
line = '           http://www.springframework.org/schema/beans/spring-beans.xsd'
line = '           http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">'
line = '  <kahaDB xmlns="http://activemq.apache.org/schema/core" id="store" directory="${data}/kahadb"'
line = '          journalDiskSyncStrategy="always" lockKeepAlivePeriod="0"/>'
line = '  <!-- Where a warm standby waits. A locker within the store would have its directory overwritten. -->'
line = '  <bean class="org.springframework.beans.factory.config.PropertyOverrideConfigurer">'
line = '    <property name="properties"><props>'
line = '      <prop key="store.locker.directory">${gate}</prop>'
line = '      <prop key="store.locker.lockAcquireSleepInterval">50</prop>'
line = '    </props></property>'
line = '  </bean>'
line = '  <broker xmlns="http://activemq.apache.org/schema/core" brokerName="${id}" brokerId="${id}"'
line = '          dataDirectory="${data}" persistenceAdapter="#store"'
line = '          schedulePeriodForDiskUsageCheck="60000" diskUsageCheckRegrowThreshold="16777216">'
line = '    <plugins>'
line = '      <simpleAuthenticationPlugin anonymousAccessAllowed="${anonymous}">'
line = '        <users>'
line = '          <authenticationUser username="mqha" password="${password}" groups="users"/>'
line = '        </users>'
line = '      </simpleAuthenticationPlugin>'
line = '    </plugins>'
line = '    <!-- For TLS only, put the key store beside this file, write auto+ssl for auto below, and enable:'
line = '    <sslContext>'
line = '      <sslContext keyStore="${files}/broker.p12" keyStoreType="pkcs12" keyStorePassword="CHANGE"/>'
line = '    </sslContext>'
line = '    -->'
line = '    <systemUsage>'
line = '      <systemUsage>'
line = '        <memoryUsage><memoryUsage percentOfJvmHeap="70"/></memoryUsage>'
line = '        <!-- The whole volume, also after it has grown. -->'
line = '        <storeUsage><storeUsage percentLimit="100"/></storeUsage>'
line = '      </systemUsage>'
line = '    </systemUsage>'
line = '    <transportConnectors>'
line = '      <transportConnector name="clients" uri="auto://${listen}:${port}?auto.protocols=default,stomp"/>'
line = '    </transportConnectors>'
line = '  </broker>'
line = </beans>

# STOMP's sends are not persistent unless they say so, and get their receipts all the same.
[amend plugins]
unless = <plugins[ >]|forcePersistencyMode
after = <broker\s[^>]*[^/]>
text = <plugins></plugins>

[amend persistence]
unless = forcePersistencyMode
after = <plugins>
text = <forcePersistencyModeBrokerPlugin persistenceFlag="true"/>

# A message that the heap cannot hold kills the broker, and its sender then kills the next one.
[amend frames with options]
unless = maxFrameSize
after = (<transportConnector\s[^>]*uri=.(auto|tcp|nio|ssl|stomp)[^"'?>]*\?)
text = wireFormat.maxFrameSize=${max_message}&amp;

[amend frames]
unless = maxFrameSize
after = (<transportConnector\s[^>]*uri=.(auto|tcp|nio|ssl|stomp)[^"'?>]*)["']
text = ?wireFormat.maxFrameSize=${max_message}

# Most of what a waiting JVM has left to do is to load classes. So a warm standby first rehearses, in a context of its
# own: it starts a scratch broker on loopback, sends it a message in each protocol, and stops it. A rehearsal that fails
# is only logged.
[file mqha-standby.xml]
line = <beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
line = xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd">
line = <bean class="org.springframework.scheduling.support.MethodInvokingRunnable" init-method="run">
line = <property name="targetObject" value="#{new org.springframework.context.support.FileSystemXmlApplicationContext(
line = new String[]{'file:${files}/mqha-rehearsal.xml'}, false)}"/>
line = <property name="targetMethod" value="refresh"/></bean>
line = <import resource="file:${config}"/>
line = </beans>

[file mqha-rehearsal.xml]
line = <beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
line = xmlns:p="http://www.springframework.org/schema/p" xmlns:c="http://www.springframework.org/schema/c"
line = xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd">
line = <bean id="scratch" class="org.apache.activemq.broker.BrokerService" init-method="start" destroy-method="stop"
line = p:brokerName="mqha-rehearsal" p:useShutdownHook="false" p:dataDirectory="${files}/rehearsal"
line = p:transportConnectorURIs="#{{'auto://127.0.0.1:0?auto.protocols=default,stomp'}}"/>
line = <bean id="port" class="java.lang.String" c:_0="#{'' + scratch.transportConnectors[0].connectUri.port}"/>
line = <bean id="stomp" class="org.apache.activemq.transport.stomp.StompConnection" destroy-method="close"/>
line = <bean id="factory" class="org.apache.activemq.ActiveMQConnectionFactory" p:brokerURL="tcp://127.0.0.1:#{port}"/>
line = <bean id="jms" factory-bean="factory" factory-method="createConnection" destroy-method="close"/>
line = <bean id="session" factory-bean="jms" factory-method="createSession" c:_0="false" c:_1="1"/>
line = <bean class="java.util.ArrayList" c:_0="#{{stomp.open('127.0.0.1', port), stomp.connect('', ''),
line = stomp.send('/queue/q', 'm', null, {persistent: 'true', receipt: '1'}), stomp.receive(60000),
line = session.createProducer(session.createQueue('q')).send(session.createTextMessage('m')),
line = stomp.close(), jms.close(), scratch.stop()}}"/>
line = </beans>

# Debian's build logs through log4j 1, and Apache's through log4j 2.
[file log4j.properties]
line = log4j.rootLogger = INFO, out
line = log4j.logger.org.springframework = WARN
line = log4j.logger.org.apache.xbean = WARN
line = log4j.appender.out = org.apache.log4j.ConsoleAppender
line = log4j.appender.out.layout = org.apache.log4j.PatternLayout
line = log4j.appender.out.layout.ConversionPattern = %p %m%n

[file log4j2.properties]
line = rootLogger.level = INFO
line = rootLogger.appenderRef.out.ref = out
line = appender.out.type = Console
line = appender.out.name = out
line = appender.out.layout.type = PatternLayout
line = appender.out.layout.pattern = %p %m%n

[durability]
forbid = \bpersistent\s*=\s*.false.
forbid = \bdeleteAllMessagesOnStartup\s*=\s*.true.
forbid = \bjournalDiskSyncStrategy\s*=\s*.(periodic|never).
forbid = \benableJournalDiskSyncs\s*=\s*.false.
forbid = <memoryPersistenceAdapter
forbid = \bpersistenceFlag\s*=\s*.false.
include = <import\s+resource\s*=\s*.file:(/[^"']*)
require = <m?kahaDB[^>]*\s*[^>]*\s*[^>]*\s+directory\s*=\s*.(${data}|\$\{activemq.data\})?

[adopt]
into = kahadb
expect = db-*.log
advice = give the kahadb directory itself

# Without the limit on inactivity, a client notices a dead node only after 30 s.
[client]
uri = failover:(${hosts})?randomize=false&initialReconnectDelay=100&maxReconnectDelay=1000${login}
login = &jms.userName=mqha&jms.password=${password}
host = tcp://${host}:${port}?connectionTimeout=1000&wireFormat.maxInactivityDuration=5000
tls_host = ssl://${host}:${port}?connectionTimeout=1000&wireFormat.maxInactivityDuration=5000

[password]
user = mqha

[password check]
input = CONNECT\nlogin:mqha\npasscode:${password}\n\n\x00
expect = CONNECTED
refused = password is invalid

# A file that was seeded with JMX off.
[amend jmx]
unless = <managementContext
replace = persistenceAdapter="#store"( useJmx="false")
text = ""

[amend tools]
unless = mqha-jmx\.xml
after = [^?]>(\s*)<broker\s
text = <bean xmlns="http://www.springframework.org/schema/beans" init-method="run"
text = class="org.springframework.scheduling.support.MethodInvokingRunnable"><property name="targetMethod" value="refresh"/>
text = <property name="targetObject" value="#{new org.springframework.context.support.FileSystemXmlApplicationContext(
text = new String[]{'file:${files}/mqha-jmx.xml'}, false)}"/></bean>

# The way in for its tool: JMX on a free port of loopback. The address is the credential, and only the broker's user can
# read it. A failure here is only logged.
[file mqha-jmx.xml]
line = <beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
line = xmlns:c="http://www.springframework.org/schema/c"
line = xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd">
line = <bean id="signature" class="java.lang.invoke.MethodType" factory-method="fromMethodDescriptorString"
line = c:_0="(IILjava/net/InetAddress;)V" c:_1="#{null}"/>
line = <bean id="listen" class="java.lang.invoke.MethodHandles" factory-method="insertArguments" c:_1="1"
line = c:_0="#{T(java.lang.invoke.MethodHandles).publicLookup().findConstructor(T(java.net.ServerSocket), signature)}"
line = c:_2="#{{50, T(java.net.InetAddress).getByName('127.0.0.1')}}"/>
line = <bean id="server" class="javax.management.remote.JMXConnectorServerFactory" factory-method="newJMXConnectorServer"
line = c:_0="#{new javax.management.remote.JMXServiceURL('service:jmx:rmi://127.0.0.1')}"
line = c:_1="#{{'jmx.remote.x.daemon': 'true', 'jmx.remote.rmi.server.socket.factory':
line = T(java.lang.invoke.MethodHandleProxies).asInterfaceInstance(T(java.rmi.server.RMIServerSocketFactory), listen)}}"
line = c:_2="#{T(java.lang.management.ManagementFactory).platformMBeanServer}"/>
line = <bean class="java.util.ArrayList" c:_0="#{{systemProperties.putIfAbsent('java.rmi.server.hostname', '127.0.0.1'),
line = server.start(), T(org.springframework.util.FileCopyUtils).copy('-Dactivemq.jmx.url=' + server.address,
line = new java.io.FileWriter('${files}/mqha-jmx.options'))}}"/>
line = </beans>

[tool activemq]
program = java
arguments = @${files}/mqha-jmx.options -XX:-UsePerfData -XX:TieredStopAtLevel=1 -Dactivemq.home=${home}
arguments = -Dactivemq.base=${files} -Dactivemq.conf=${files} -Dactivemq.data=${files} -jar ${home}/bin/activemq.jar

[queues]
command = activemq query -QQueue=* --view Name,QueueSize,ConsumerCount
name = ^Name = (.*)$
depth = ^QueueSize = ([0-9]+)
consumers = ^ConsumerCount = ([0-9]+)

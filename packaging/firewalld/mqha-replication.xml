<?xml version="1.0" encoding="utf-8"?>
<service>
  <short>mqha replication</short>
  <description>The replication link of an mqha pair: mqha-peer, and DRBD with a port for each queue manager. DRBD's packets travel in ESP, and pass the firewall again once they are decrypted.</description>
  <port protocol="tcp" port="7790"/>
  <port protocol="tcp" port="7800-7863"/>
  <protocol value="esp"/>
</service>

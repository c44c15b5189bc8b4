<?xml version="1.0" encoding="utf-8"?>
<service>
  <short>mqha disaster recovery</short>
  <description>The link between two mqha sites. Each site connects to the other.</description>
  <port protocol="tcp" port="7793"/>
</service>

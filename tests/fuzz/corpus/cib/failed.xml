<cib validate-with="pacemaker-3.7" admin_epoch="1" epoch="18" num_updates="12" cib-last-written="Fri Dec 25 07:34:34 2026" update-origin="Appliance1" update-client="root" update-user="root" have-quorum="1" dc-uuid="1">
<configuration>
<crm_config>
<cluster_property_set id="cib-bootstrap-options">
<nvpair id="cib-bootstrap-options-stonith-enabled" name="stonith-enabled" value="false"/>
<nvpair id="cib-bootstrap-options-dc-deadtime" name="dc-deadtime" value="5s"/>
<nvpair id="cib-bootstrap-options-have-watchdog" name="have-watchdog" value="false"/>
<nvpair id="cib-bootstrap-options-dc-version" name="dc-version" value="3.0.0-3.0.0"/>
<nvpair id="cib-bootstrap-options-cluster-infrastructure" name="cluster-infrastructure" value="corosync"/>
<nvpair id="cib-bootstrap-options-cluster-name" name="cluster-name" value="mqha"/>
</cluster_property_set>
<cluster_property_set id="mqha-qm-QM_HA">
<nvpair id="mqha-qm-QM_HA.version" name="mqha-qm-QM_HA.version" value="1"/>
<nvpair id="mqha-qm-QM_HA.name" name="mqha-qm-QM_HA.name" value="QM_HA"/>
<nvpair id="mqha-qm-QM_HA.uid" name="mqha-qm-QM_HA.uid" value="f15bf85042acd50e"/>
<nvpair id="mqha-qm-QM_HA.profile" name="mqha-qm-QM_HA.profile" value="valkey"/>
<nvpair id="mqha-qm-QM_HA.size-mb" name="mqha-qm-QM_HA.size-mb" value="128"/>
<nvpair id="mqha-qm-QM_HA.port" name="mqha-qm-QM_HA.port" value="6379"/>
<nvpair id="mqha-qm-QM_HA.replicated" name="mqha-qm-QM_HA.replicated" value="yes"/>
<nvpair id="mqha-qm-QM_HA.slot" name="mqha-qm-QM_HA.slot" value="0"/>
<nvpair id="mqha-qm-QM_HA.phase" name="mqha-qm-QM_HA.phase" value="ready"/>
<nvpair id="mqha-qm-QM_HA.home" name="mqha-qm-QM_HA.home" value="1"/>
<nvpair id="mqha-qm-QM_HA.preferred" name="mqha-qm-QM_HA.preferred" value="1"/>
<nvpair id="mqha-qm-QM_HA.preferred-since" name="mqha-qm-QM_HA.preferred-since" value="1798184051181"/>
</cluster_property_set>
</crm_config>
<nodes>
<node id="1" uname="Appliance1">
<instance_attributes id="nodes-1">
<nvpair id="nodes-1-standby" name="standby" value="on"/>
</instance_attributes>
</node>
<node id="2" uname="Appliance2"/>
</nodes>
<resources>
<clone id="mqha-QM_HA-replica-clone">
<primitive id="mqha-QM_HA-replica" class="ocf" provider="mqha" type="replica">
<instance_attributes id="mqha-QM_HA-replica-instance_attributes">
<nvpair id="mqha-QM_HA-replica-instance_attributes-qm" name="qm" value="QM_HA"/>
</instance_attributes>
<operations>
</operations>
</primitive>
<meta_attributes id="mqha-QM_HA-replica-clone-meta_attributes">
<nvpair id="mqha-QM_HA-replica-clone-meta_attributes-promotable" name="promotable" value="true"/>
<nvpair id="mqha-QM_HA-replica-clone-meta_attributes-clone-max" name="clone-max" value="2"/>
</meta_attributes>
</clone>
<primitive id="mqha-QM_HA-broker" class="ocf" provider="mqha" type="broker">
<instance_attributes id="mqha-QM_HA-broker-instance_attributes">
<nvpair id="mqha-QM_HA-broker-instance_attributes-qm" name="qm" value="QM_HA"/>
<nvpair id="mqha-QM_HA-broker-instance_attributes-addresses" name="addresses" value="10.77.0.100@eth0"/>
</instance_attributes>
<operations>
</operations>
<meta_attributes id="mqha-QM_HA-broker-meta_attributes">
<nvpair id="mqha-QM_HA-broker-meta_attributes-migration-threshold" name="migration-threshold" value="3"/>
<nvpair id="mqha-QM_HA-broker-meta_attributes-resource-stickiness" name="resource-stickiness" value="1"/>
<nvpair id="mqha-QM_HA-broker-meta_attributes-multiple-active" name="multiple-active" value="stop_unexpected"/>
</meta_attributes>
</primitive>
</resources>
<constraints>
<rsc_location id="cli-ban" rsc="mqha-QM_HA-broker" node="Appliance1" score="-INFINITY"/>
<rsc_location id="by-rule" rsc="mqha-QM_HA-replica-clone"><rule score="INFINITY"><expression attribute="#uname" operation="eq" value="Appliance2"/></rule></rsc_location>
<rsc_colocation id="mqha-QM_HA-broker-on-primary" score="INFINITY" rsc="mqha-QM_HA-broker" with-rsc="mqha-QM_HA-replica-clone" with-rsc-role="Promoted"/>
<rsc_order id="mqha-QM_HA-broker-after-primary" first="mqha-QM_HA-replica-clone" first-action="promote" then="mqha-QM_HA-broker" then-action="start"/>
</constraints>
</configuration>
<status>
<node_state id="1" uname="Appliance1" in_ccm="1798184042" crmd="1798184042" join="member" expected="member">
<transient_attributes id="1">
<instance_attributes id="status-1">
<nvpair name="fail-count-mqha-QM_HA-replica#monitor_0" value="1"/>
<nvpair name="fail-count-mqha-QM_HA-broker#start_0" value="INFINITY"/>
<nvpair name="last-failure-mqha-QM_HA-broker#start_0" value="1798184055"/>
<nvpair id="status-1-.feature-set" name="#feature-set" value="3.20.0"/>
<nvpair id="status-1-master-mqha-QM_HA-replica" name="master-mqha-QM_HA-replica" value="-INFINITY"/>
</instance_attributes>
</transient_attributes>
<lrm id="1">
<lrm_resources>
<lrm_resource id="mqha-QM_HA-replica" type="replica" class="ocf" provider="mqha">
<lrm_rsc_op id="mqha-QM_HA-replica_last_failure_0" operation="monitor" exit-reason="" on_node="Appliance1" call-id="6" rc-code="8" op-status="0" interval="0" last-rc-change="1798184055"/>
<lrm_rsc_op id="mqha-QM_HA-replica_last_0" operation="stop" exit-reason="" on_node="Appliance1" call-id="42" rc-code="0" op-status="0" interval="0" last-rc-change="1798184075"/>
<lrm_rsc_op id="mqha-QM_HA-replica_monitor_11000" operation="monitor" exit-reason="" on_node="Appliance1" call-id="40" rc-code="0" op-status="0" interval="11000" last-rc-change="1798184073"/>
</lrm_resource>
<lrm_resource id="mqha-QM_HA-broker" type="broker" class="ocf" provider="mqha">
<lrm_rsc_op id="mqha-QM_HA-broker_last_0" operation="stop" exit-reason="" on_node="Appliance1" call-id="38" rc-code="0" op-status="0" interval="0" last-rc-change="1798184073"/>
</lrm_resource>
</lrm_resources>
</lrm>
</node_state>
<node_state id="2" uname="Appliance2" in_ccm="1798184042" crmd="1798184043" join="member" expected="member">
<transient_attributes id="2">
<instance_attributes id="status-2">
<nvpair id="status-2-.feature-set" name="#feature-set" value="3.20.0"/>
<nvpair id="status-2-master-mqha-QM_HA-replica" name="master-mqha-QM_HA-replica" value="200"/>
</instance_attributes>
</transient_attributes>
<lrm id="2">
<lrm_resources>
<lrm_resource id="mqha-QM_HA-replica" type="replica" class="ocf" provider="mqha">
<lrm_rsc_op id="mqha-QM_HA-replica_last_failure_0" operation="monitor" exit-reason="" on_node="Appliance2" call-id="6" rc-code="0" op-status="0" interval="0" last-rc-change="1798184055"/>
<lrm_rsc_op id="mqha-QM_HA-replica_last_0" operation="promote" exit-reason="" on_node="Appliance2" call-id="27" rc-code="0" op-status="0" interval="0" last-rc-change="1798184073"/>
<lrm_rsc_op id="mqha-QM_HA-replica_monitor_10000" operation="monitor" exit-reason="" on_node="Appliance2" call-id="28" rc-code="8" op-status="0" interval="10000" last-rc-change="1798184074"/>
</lrm_resource>
<lrm_resource id="mqha-QM_HA-broker" type="broker" class="ocf" provider="mqha">
<lrm_rsc_op id="mqha-QM_HA-broker_last_0" operation="start" exit-reason="" on_node="Appliance2" call-id="29" rc-code="0" op-status="0" interval="0" last-rc-change="1798184074" op-force-restart="  qm  " op-restart-digest="048c572c8bb3c71c2dda77b37b7de18c"/>
<lrm_rsc_op id="mqha-QM_HA-broker_monitor_10000" operation="monitor" exit-reason="" on_node="Appliance2" call-id="30" rc-code="0" op-status="0" interval="10000" last-rc-change="1798184074"/>
</lrm_resource>
</lrm_resources>
</lrm>
</node_state>
</status>
</cib>

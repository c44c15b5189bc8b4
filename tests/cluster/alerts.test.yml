# For `promtool test rules`. In each test, exactly the listed alerts fire.
rule_files: [../../packaging/prometheus/mqha.rules.yml]
tests:
  - name: a healthy pair, a machine in no group, an ended queue manager and a short synchronization
    interval: 1m
    input_series:
      - {series: 'up{job="mqha",instance="a"}', values: 1x40}
      - {series: 'mqha_up{instance="a"}', values: 1x40}
      - {series: 'mqha_paired{instance="a"}', values: 1x40}
      - {series: 'mqha_up{instance="router"}', values: 0x40}
      - {series: 'mqha_paired{instance="router"}', values: 0x40}
      - {series: 'mqha_qm_running{instance="a",qm="ENDED"}', values: 0x40}
      - {series: 'mqha_qm_ended{instance="a",qm="ENDED"}', values: 1x40}
      - {series: 'mqha_qm_clients_served{instance="a",qm="ENDED"}', values: 0x40}
      - {series: 'mqha_qm_outage{instance="a",qm="ENDED",cause="ended"}', values: 1x40}
      - {series: 'mqha_qm_info{instance="a",qm="Q",replicated="true"}', values: 1x40}
      - {series: 'mqha_qm_serving{instance="a",qm="Q"}', values: 0x40}
      - {series: 'mqha_qm_status{instance="a",qm="Q",status="Partitioned"}', values: 0x40}
      - {series: 'mqha_qm_in_sync{instance="a",qm="Q"}', values: 1x34 0x5}
      - {series: 'mqha_qm_can_fail_over{instance="a",qm="Q"}', values: 1x34 0x5}
      - {series: 'mqha_qm_volume_used_ratio{instance="a",qm="Q"}', values: 0.84x40}
      - {series: 'mqha_doctor_findings{instance="a",severity="warning"}', values: 2x40}
    promql_expr_test:
      - &firing
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: []

  - name: a lost node is one alarm on its peer, and not one for each link too
    interval: 1m
    input_series:
      - {series: 'up{job="mqha",instance="b"}', values: 0x40}
      - {series: 'mqha_peer_up{instance="a"}', values: 0x40}
      - {series: 'mqha_link_up{instance="a",kind="heartbeat",interface="eth13"}', values: 0x40}
      - {series: 'mqha_qm_in_sync{instance="a",qm="Q"}', values: 0x40}
      - {series: 'mqha_qm_can_fail_over{instance="a",qm="Q"}', values: 0x40}
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - {labels: '{alertname="MqhaUnreachable",instance="b"}', value: 1}
          - {labels: '{alertname="MqhaPeerDown",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaNotInSync",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaCannotFailOver",instance="a"}', value: 1}

  - name: every other fault
    interval: 1m
    input_series:
      - {series: 'mqha_up{instance="b"}', values: 0x40}
      - {series: 'mqha_paired{instance="b"}', values: 1x40}
      - {series: 'mqha_peer_up{instance="a"}', values: 1x40}
      - {series: 'mqha_link_up{instance="a",kind="heartbeat",interface="eth13"}', values: 0x40}
      - {series: 'mqha_witness_up{instance="a",witness="w"}', values: 0x40}
      - {series: 'mqha_qm_running{instance="a",qm="Q"}', values: 0x40}
      - {series: 'mqha_qm_ended{instance="a",qm="Q"}', values: 0x40}
      - {series: 'mqha_qm_info{instance="a",qm="ALONE",replicated="false"}', values: 1x40}
      - {series: 'mqha_qm_serving{instance="a",qm="ALONE"}', values: 0x40}
      - {series: 'mqha_qm_clients_served{instance="a",qm="Q"}', values: 0x40}
      - {series: 'mqha_qm_outage{instance="a",qm="Q",cause="space"}', values: 1x40}
      - {series: 'mqha_qm_disk_stalled{instance="a",qm="Q"}', values: 1x40}
      - {series: 'mqha_qm_peer_dropped{instance="a",qm="Q"}', values: 1x40}
      - {series: 'mqha_qm_clients_turned_away{instance="a",qm="Q"}', values: 1x40}
      - {series: 'mqha_qm_frozen{instance="a",qm="Q"}', values: 1x40}
      - {series: 'mqha_qm_status{instance="a",qm="Q",status="Partitioned"}', values: 0x39 1}
      - {series: 'mqha_qm_status{instance="a",qm="R",status="Copies differ"}', values: 1x40}
      - {series: 'mqha_qm_sync_stalled{instance="a",qm="Q"}', values: 1x40}
      - {series: 'mqha_qm_volume_used_ratio{instance="a",qm="Q"}', values: 0.85x40}
      - {series: 'mqha_doctor_findings{instance="a",severity="error"}', values: 1x40}
      - {series: 'mqha_metrics_file_up{instance="a",file="orders.prom"}', values: 0x40}
      - {series: 'mqha_qm_dr_status{instance="a",qm="Q",status="Normal"}', values: 0x40}
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - {labels: '{alertname="MqhaDaemonDown",instance="b"}', value: 1}
          - {labels: '{alertname="MqhaLinkDown",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaWitnessDown",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaClientsNotServed",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaDiskStalled",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaPeerDropped",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaClientsTurnedAway",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaNotRunning",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaStandaloneNotServing",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaWritesFrozen",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaPartitioned",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaCopyDamaged",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaSynchronizationStalled",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaVolumeNearlyFull",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaDrNotNormal",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaDoctorFoundFault",instance="a"}', value: 1}
          - {labels: '{alertname="MqhaMetricsFileStale",instance="a"}', value: 1}
    alert_rule_test:
      - alertname: MqhaVolumeNearlyFull
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: a, qm: Q, severity: warning}
            exp_annotations: {summary: The volume of Q is 85% full, action: Run 'mqha grow Q SIZE'.}

# Example alerts for mqha. Scrape mqha-web on both nodes, in a job called mqha. Each node reports its own view,
# so most alerts come from both; group them by alertname and qm.
groups:
  - name: mqha
    rules:
      - alert: MqhaUnreachable
        expr: up{job="mqha"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          action: "Check the node, and 'systemctl status mqha-web' there."
      - alert: MqhaDaemonDown
        expr: mqha_up == 0 and mqha_paired == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "mqhad does not answer on {{ $labels.instance }}"
          action: "Run 'systemctl restart mqhad' there. That moves nothing."
      - alert: MqhaClientsNotServed
        expr: mqha_qm_clients_served == 0 unless on (instance, qm) mqha_qm_outage{cause=~"ended|shut-down"}
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Clients of {{ $labels.qm }} are not served"
          action: "Run 'mqha status {{ $labels.qm }}', which names the cause and the fix."
      - alert: MqhaDiskStalled
        expr: mqha_qm_disk_stalled == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.qm }} on {{ $labels.instance }} hangs or is very slow"
          action: "Fix that disk; 'journalctl -k' there may say what is wrong."
      - alert: MqhaPeerDropped
        expr: mqha_qm_peer_dropped == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has dropped its peer, so {{ $labels.qm }} has one copy"
          action: "Run 'mqha status {{ $labels.qm }}' there, which says why."
      - alert: MqhaClientsTurnedAway
        expr: mqha_qm_clients_turned_away == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The broker of {{ $labels.qm }} takes no new client"
          action: "Raise its limit of connections, and run 'mqha apply {{ $labels.qm }}'."
      - alert: MqhaNotRunning
        expr: mqha_qm_running == 0 and mqha_qm_ended == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.qm }} runs on neither node"
          action: "Run 'mqha status {{ $labels.qm }}', which says why."
      - alert: MqhaStandaloneNotServing
        expr: >-
          mqha_qm_serving == 0 and on (instance, qm) mqha_qm_info{replicated="false"}
          unless on (instance, qm) mqha_qm_dr_primary == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.qm }} does not serve on {{ $labels.instance }}"
          action: "Run 'mqha start {{ $labels.qm }}' there, unless it was ended on purpose."
      - alert: MqhaWritesFrozen
        expr: mqha_qm_frozen == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Writes of {{ $labels.qm }} are frozen on {{ $labels.instance }}"
          action: "Check mqha-peer on the other node, and the witness."
      - alert: MqhaPartitioned
        expr: mqha_qm_status{status="Partitioned"} == 1
        labels: {severity: critical}
        annotations:
          summary: "The copies of {{ $labels.qm }} have diverged"
          action: "Run 'mqha compare {{ $labels.qm }}', then 'mqha make-primary' on the node that is to win."
      - alert: MqhaCopyDamaged
        expr: mqha_qm_status{status=~"Disk failed|Remote disk failed|Copies differ"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.qm }} on {{ $labels.instance }}: {{ $labels.status }}"
          action: "Run 'mqha status {{ $labels.qm }}' for the next step."
      - alert: MqhaPeerDown
        expr: mqha_peer_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost the other node"
          action: "Check the other node and the heartbeat links."
      - alert: MqhaWitnessDown
        expr: mqha_witness_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the witness, so it cannot take over"
          action: "Run 'mqha witness' there, which says why."
      - alert: MqhaLinkDown
        expr: mqha_link_up == 0 unless on (instance) mqha_peer_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.kind }} link {{ $labels.interface }} of {{ $labels.instance }} is down"
          action: "Check its cable and both interfaces."
      - alert: MqhaCannotFailOver
        expr: mqha_qm_can_fail_over == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.qm }} could not fail over"
          action: "Run 'mqha doctor', which names the fix."
      - alert: MqhaNotInSync
        expr: mqha_qm_in_sync == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.qm }} has not had two current copies for 30 minutes"
          action: "Run 'mqha status {{ $labels.qm }}' for the progress or the next step."
      - alert: MqhaSynchronizationStalled
        expr: mqha_qm_sync_stalled == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The synchronization of {{ $labels.qm }} has stalled"
          action: "Check both disks and the replication link."
      - alert: MqhaVolumeNearlyFull
        expr: mqha_qm_volume_used_ratio >= 0.85
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The volume of {{ $labels.qm }} is {{ $value | humanizePercentage }} full"
          action: "Run 'mqha grow {{ $labels.qm }} SIZE'."
      - alert: MqhaDrNotNormal
        expr: mqha_qm_dr_status{status="Normal"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The far copy of {{ $labels.qm }} is not up to date"
          action: "Run 'mqha status {{ $labels.qm }}', which says why."
      - alert: MqhaDoctorFoundFault
        expr: mqha_doctor_findings{severity="error"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Doctor has found a fault, as seen from {{ $labels.instance }}"
          action: "Run 'mqha doctor', which names the fix."
      - alert: MqhaMetricsFileStale
        expr: mqha_metrics_file_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.file }} on {{ $labels.instance }} is old or damaged"
          action: "Check the router that writes it."

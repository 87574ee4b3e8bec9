# Prometheus rules. They expect the label job="landfall". docs/operations.md says what to do about each.
groups:
  - name: landfall
    rules:
      - alert: LandfallImageStalled
        expr: sum by (namespace, reason) (landfall_images{job="landfall", state="Stalled"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An update was written, and has not landed.
          description: "Images that are {{ $labels.reason }}: {{ $value }}. landfall status -A shows which."
      - alert: LandfallImageBlocked
        expr: max by (namespace, reason) (landfall_image_oldest_seconds{job="landfall", state="Blocked"}) > 15 * 60
        labels: {severity: warning}
        annotations:
          summary: An image cannot be updated.
          description: "An image has been {{ $labels.reason }} for {{ $value | humanizeDuration }}. landfall status -A shows which."
      - alert: LandfallImagePendingTooLong
        expr: >-
          max by (namespace, reason) (landfall_image_oldest_seconds{job="landfall", state="Pending", reason!~"AwaitingMerge|AwaitingManualSync|RolloutPaused"}) > 3600
          or max by (namespace, reason) (landfall_image_oldest_seconds{job="landfall", state="Pending"}) > 3 * 86400
        labels: {severity: warning}
        annotations:
          summary: An update has been on its way for too long.
          description: "An image has been {{ $labels.reason }} for {{ $value | humanizeDuration }}. landfall status -A shows which."
      - alert: LandfallNoLeader
        expr: >-
          max by (namespace, shard) (landfall_leader{job="landfall"} or up{job="landfall"} * 0) == 0
          or absent(up{job="landfall"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of landfall is at work.
          description: Images are not updated, and the status of policies is stale. The Pods' logs say why.
      - alert: LandfallReconcilesFailing
        expr: sum by (namespace, shard) (rate(landfall_reconcile_seconds_count{job="landfall", outcome="failed"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server refuses or does not answer landfall.
          description: The status of some policies is stale. The leader's log says why.

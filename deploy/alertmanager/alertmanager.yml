# Alerts show in Alertmanager's own page and API. To be paged, add your service to the receiver.
route:
  receiver: on-call
  group_by: [alertname, detector, key]
  group_wait: 10s
  group_interval: 1m

receivers:
  - name: on-call
    # webhook_configs:
    #   - url: http://localhost:8080/page

inhibit_rules:
  # An incident that has turned critical fires at both severities until it ends.
  - source_matchers: [severity="critical", incident!=""]
    target_matchers: [severity="warning"]
    equal: [detector, incident]

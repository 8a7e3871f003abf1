# Every setting of the rules, each away from its default.
name: desk_effects
selector: env="prod"
keep_label: [cluster]
mute:
  - {agent: support, tool: add_note}
  - agent=trial
shadow: false
page_severity: critical
ticket_severity: warning
runbook_url: https://wiki.example.com/runbook
grafana_url: https://grafana.example.com
landing_objective: 0.95
structured_budget: 0.02
prose_budget: 0.05
lost_budget: 0.04
unclear_rise: 0.2
blind_budget: 0.15
unacknowledged_budget: 0.1
coverage_objective: 0.8
coverage_fall: 0.1
deviations: 2.5
min_turns: 12
min_calls: 4
min_history: 30
page_burn: [4x 20m/10m]
ticket_burn: [1.5x 12h/2h]
landing_windows: [2h/10m]
lost_windows: [20m/10m]
unclear_windows: [20m/10m]
ticket_windows: 2h/20m
history: 2d
finding_window: 20m
rate_window: [10m]
base_window: 10m
interval: 1m
page_for: 2m
ticket_for: 20m
linger: 10m

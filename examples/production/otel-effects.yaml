metrics_address: ${METRICS_ADDRESS:-127.0.0.1:9464}
labels: [service.version]    # to compare versions on the dashboard
keep: [customer.id]          # to search the ledger and the traces by, and to tell whose record is wrong
ledger:
  path: ${LEDGER:-effects.jsonl}
  every_turn: true
  content: [arguments, results, resource_ids]    # no messages
probes:
  update_ticket:
    http: ${DESK_URL}/tickets/{ticket_id}
    headers: {Authorization: "Bearer ${DESK_TOKEN}"}

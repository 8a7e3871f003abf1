labels: [service.version]
alerts:
  logs_url: https://logs.example/search?service={service}&agent={agent}&tool={tool}&from={from}&to={to}

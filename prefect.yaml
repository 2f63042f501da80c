name: shortrein

# Runs start in a temporary folder, so each is told where the desk is.
definitions:
  pool: &pool
    name: shortrein
    job_variables:
      env:
        SHORTREIN_DESK: "{{ $SHORTREIN_DESK }}"

deployments:
  - name: drain
    entrypoint: shortrein.deploy.flows.drain
    work_pool: *pool
    schedules:
      - interval: 3600
  - name: ticket
    entrypoint: shortrein.deploy.flows.ticket
    work_pool: *pool

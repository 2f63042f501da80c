# For `prefect deploy --all`. It registers what `shortrein deploy` does with default settings.
# The pool must exist first: prefect work-pool create shortrein --type process
name: shortrein

build:
  - shortrein.deploy.registration.prepare:
      id: desk

pull: []

definitions:
  common: &common
    version: "{{ desk.bundle }}"
    tags: [shortrein]
    work_pool:
      name: shortrein
      job_variables:
        env:
          SHORTREIN_DESK: "{{ desk.folder }}"
          PREFECT_FLOWS_HEARTBEAT_FREQUENCY: "30"
  one_at_a_time: &one_at_a_time
    limit: 1
    collision_strategy: CANCEL_NEW

deployments:
  - <<: *common
    name: drain
    entrypoint: shortrein.deploy.flows.drain
    # A run is started each minute, and cancelled if there are enough already. Raise the limit to scale out.
    schedules: [{ interval: 60 }]
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

  - <<: *common
    name: ticket
    entrypoint: shortrein.deploy.flows.ticket

  - <<: *common
    name: upkeep
    entrypoint: shortrein.deploy.scheduled.upkeep
    schedules: [{ cron: "*/15 * * * *" }]
    concurrency_limit: *one_at_a_time

  - <<: *common
    name: retrain
    entrypoint: shortrein.deploy.scheduled.retrain
    schedules: [{ cron: "0 3 * * 0" }]
    concurrency_limit: *one_at_a_time

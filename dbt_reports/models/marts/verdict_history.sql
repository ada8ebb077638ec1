select suite, model, judged_at, verdict, reason, run_id, baseline, accuracy, regressed_species, improved_species
from {{ source('warehouse', 'verdict_log') }}

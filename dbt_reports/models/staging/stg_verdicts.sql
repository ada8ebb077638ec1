select suite, model, verdict, reason, baseline, regressed_species, judged_at
from {{ source('warehouse', 'regression_verdicts') }}

-- Each model's verdict, those that block first.
select suite || '/' || model as model, accuracy, verdict, reason
from leaderboard
order by verdict in ('passed', 'ungated'), suite, place, leaderboard.model

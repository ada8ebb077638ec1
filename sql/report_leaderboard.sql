select * from leaderboard order by suite, place nulls last, model

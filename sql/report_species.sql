select * from species_scorecard order by suite, name, model

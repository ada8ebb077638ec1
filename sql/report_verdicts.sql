select model, verdict, reason, report from regression_verdicts where suite = $suite order by model

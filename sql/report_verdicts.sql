select model, report from regression_verdicts where suite = $suite order by model

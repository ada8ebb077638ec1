select verdict, reason, report from regression_verdicts where suite = $suite and model = $model

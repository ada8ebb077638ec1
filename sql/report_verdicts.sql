select verdict, reason, report, sections from regression_verdicts where suite = $suite and model = $model

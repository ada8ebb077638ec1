select * from accuracy_by_trace order by suite, model

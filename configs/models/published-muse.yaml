display_name: Muse Spark 1.3 (published run)
adapter: recorded
published: muse

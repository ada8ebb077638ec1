display_name: GLM 5.3 Flash (published run)
adapter: recorded
published: glm

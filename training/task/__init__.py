"""The learning problem: recipes, episodes, rewards and the Gymnasium environments."""

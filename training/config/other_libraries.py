"""What Stable-Baselines3, CleanRL and RLlib call PPO's settings, for those who bring a config along."""

_OUR_KEY = {
    "lr": "ppo.learning_rate",
    "anneal_lr lr_schedule": "ppo.anneal_learning_rate_to",
    "n_envs num_envs_per_env_runner num_envs_per_worker": "ppo.num_envs",
    "train_batch_size train_batch_size_per_learner": "ppo.batch_size",
    "sgd_minibatch_size mini_batch_size": "ppo.minibatch_size",
    "n_epochs update_epochs num_epochs num_sgd_iter": "ppo.epochs",
    "ent_coef entropy_coef entropy_coeff": "ppo.entropy",
    "entropy_coeff_schedule": "ppo.anneal_entropy_to",
    "vf_coef vf_loss_coeff": "ppo.value_weight",
    "clip_range clip_coef clip_param": "ppo.clip",
    "lambda lambda_ lam": "ppo.gae_lambda",
    "grad_clip": "ppo.max_grad_norm",
    "total_timesteps n_timesteps": "total_steps",
    "net_arch fcnet_hiddens": "network.hidden",
    "env env_id": "game",
    "env_config env_kwargs": "options",
    "cuda num_gpus": "device",
}
_ADVICE = {
    "gamma discount": "There is no discount to set: payoffs come at the end of a game, so gamma is always 1.",
    "n_steps num_steps rollout_fragment_length": "Set 'ppo.batch_size' to that times 'ppo.num_envs'.",
    "num_minibatches": "Set 'ppo.minibatch_size' to 'ppo.batch_size' divided by that.",
    "clip_range_vf clip_vloss vf_clip_param grad_clip_by norm_adv normalize_advantage target_kl kl_target "
    "kl_coeff use_kl_loss use_gae use_critic use_sde sde_sample_freq num_env_runners num_workers "
    "num_learners num_iterations batch_mode policy policy_kwargs": "cardzoo has no such setting.",
} | {names: f"Did you mean {key!r}?" for names, key in _OUR_KEY.items()}

HINTS = {name: hint for names, hint in _ADVICE.items() for name in names.split()}
